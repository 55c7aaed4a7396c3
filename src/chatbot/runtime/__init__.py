"""Where steps act: the sandbox, Ray, the packages that scripts import, and HTTP."""
