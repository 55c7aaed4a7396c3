"""The step loop that every task goes through, its two policies, and the lessons that it keeps."""
