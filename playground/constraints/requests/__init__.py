"""Find the constraint in what people paste: a request to a server, a curl command, or tools."""
