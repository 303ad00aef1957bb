"""The Gradio page: wiring only, with a folder for each tab."""
