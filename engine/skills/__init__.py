"""The library of skills: nodes that have passed an evaluation which their author did not set."""
