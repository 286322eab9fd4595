"""Measures the modules that pytest loads itself, to rewrite their asserts."""

from __future__ import annotations

import ast
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import pytest
from _pytest.assertion.rewrite import AssertionRewritingHook, rewrite_asserts

from casewright.sources.python.recording import session
from casewright.sources.python.recording.code_cache import AstRewrite


def measure_rewritten_modules(config: pytest.Config) -> None:
    if hook := next((f for f in sys.meta_path if isinstance(f, AssertionRewritingHook)), None):
        sys.meta_path.insert(0, finder := _RewrittenModuleFinder(hook, config))
        config.add_cleanup(
            lambda: sys.meta_path.remove(finder) if finder in sys.meta_path else None
        )


class _RewrittenModuleFinder:
    """Stands before pytest's hook, and takes over those of its modules that are measured."""

    def __init__(self, hook: AssertionRewritingHook, config: pytest.Config) -> None:
        self._hook, self._config = hook, config

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith("casewright."):
            return None
        spec, recorder = self._hook.find_spec(name, path, target), session.current()
        if spec and recorder and (file := spec.origin):

            def rewrite(tree: ast.Module) -> None:
                rewrite_asserts(tree, Path(file).read_bytes(), file, self._config)

            passes = self._config.getini("enable_assertion_pass_hook")
            variant = f"pytest{''.join(filter(str.isalnum, pytest.__version__))}{passes:d}"
            if code := recorder.code_for(file, name, AstRewrite(variant, rewrite)):
                spec.loader = _RewrittenModuleLoader(code, self._hook)  # type: ignore[assignment]
        return spec


class _RewrittenModuleLoader:
    def __init__(self, code: CodeType, hook: Any) -> None:
        self._code, self._hook = code, hook

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's own way will do."""

    def exec_module(self, module: Any) -> None:
        __tracebackhide__ = True
        module.__loader__ = module.__spec__.loader = self._hook  # pytest knows its modules by it.
        exec(self._code, vars(module))
