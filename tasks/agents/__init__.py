"""The four agents. Each builds a prompt, calls a model and reads its reply."""
