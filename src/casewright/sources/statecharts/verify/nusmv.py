"""Runs NuSMV on our export, and reads its verdicts and traces back."""

import re
import subprocess
from collections.abc import Iterator

from casewright.core.diagnostics import Place, refusal
from casewright.core.values import Value
from casewright.runtime.workspace import Workspace
from casewright.solve.bdd import ResourcesExhausted
from casewright.sources.statecharts.verify.smv import SmvModel
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel
from casewright.sources.statecharts.verify.witnesses import Witness, WitnessBuilder


def run_nusmv(program: str, smv: SmvModel, seconds: float) -> str:
    """NuSMV's output for the model. Raises `ResourcesExhausted` if it takes too long."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with Workspace() as workspace:
        (path := workspace.folder / "model.smv").write_text(smv.text)
        try:
            with workspace.running([program, str(path)], errors="replace", **streams) as process:
                return "".join(process.communicate(timeout=seconds))
        except subprocess.TimeoutExpired:
            reason = f"NuSMV needs more than {seconds:g} s; raise --time-limit"
            raise ResourcesExhausted(reason) from None
        except OSError as error:
            message = f"{program} cannot be run: {error.strerror}"
            raise refusal("file", message, Place("--nusmv"), "give the path of NuSMV") from None


def counterexamples(output: str, smv: SmvModel, model: SymbolicModel) -> Iterator[Witness | None]:
    """For each specification in turn: None if it is true, and otherwise what refutes it."""
    for section in re.split(r"(?m)^-- specification ", output)[1:]:
        is_true = section.partition("\n")[0].rstrip().endswith("is true")
        yield None if is_true else _witness(section, smv, model)


def _witness(section: str, smv: SmvModel, model: SymbolicModel) -> Witness:
    """The trace in one section of NuSMV's output, which has only the values that changed."""
    witness, rules = Witness(), model.rules
    values: dict[str, Value] = {name: domain[0] for name, domain in model.encoding.values.items()}
    step = 0
    for kind, body in re.findall(r"(?s)-> (State|Input): \S+ <-(.*?)(?=-> [SI]|\Z)", section):
        for name, text in re.findall(r"(?m)^\s+(\w+) = (\S+)$", body):
            if name == "step":
                step = int(text)
            elif name.startswith("v_"):
                variable = smv.expressions.originals[name]
                values[variable] = smv.expressions.read(variable, text)
        if kind == "State":
            witness.steps.append((smv.steps[step] if witness.steps else rules.start, {**values}))
    if (mark := section.find("-- Loop starts here")) >= 0:
        witness.loop = section.count("-> State:", 0, mark)
    if witness.steps:
        witness.first_inputs = WitnessBuilder(model).first_inputs(witness.steps[0][1])
    return witness
