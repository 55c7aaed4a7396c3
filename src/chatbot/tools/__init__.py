"""The tools that carry out tasks, with the sandbox, Ray and the lessons that they use."""
