from playground.constraints.constraint import JsonSchema, Regex
from playground.errors import ConstraintError, Diagnostic, PlaygroundError
