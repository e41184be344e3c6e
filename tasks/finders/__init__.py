"""How the small profile finds an answer: by small models, and by code wherever code can."""
