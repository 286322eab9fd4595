"""PlantUML's preprocessor: variables, macros, conditions and local includes."""
