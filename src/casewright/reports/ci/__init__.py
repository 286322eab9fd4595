"""The formats that CI services read: JUnit, SARIF, lcov and Cobertura."""
