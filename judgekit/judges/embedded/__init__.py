"""The parts of `local.LocalJudge`: its wording, its model files and their runtime."""
