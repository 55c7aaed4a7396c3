"""Code that runs in a script's own process, in the tasks' environment. It may import nothing else of `chatbot`."""
