"""`stepsmith upgrade`: an earlier release's files, paid responses and runs, brought up to date."""
