"""What a server shared by many people needs: a policy, a model cache, shared runs and the HTTP API."""
