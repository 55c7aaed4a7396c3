"""ask in Colab and Jupyter. This module is public."""

from chatbot.notebook.session import Notebook

__all__ = ["Notebook"]
