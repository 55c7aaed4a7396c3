"""What tasks are done with."""
