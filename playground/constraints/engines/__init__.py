"""An engine turns a language into masks. engine.py says what each one gives."""
