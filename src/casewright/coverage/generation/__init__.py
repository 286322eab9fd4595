"""What generating tests for functions takes in any language: obligations, mutants and cases."""
