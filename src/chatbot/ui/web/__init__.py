"""The workbench: routes and a page over `api`. The page is plain modules in `static/`, with no build step."""
