"""Sentences, citation marks, numbers and shared words. No model is called here."""
