"""The Gradio page: wiring, and what a server shared by many people needs."""
