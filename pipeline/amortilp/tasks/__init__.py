"""Tasks: text or features in, integer programs through the engine, annotations out."""
