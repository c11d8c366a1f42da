"""Tables in files. Libraries find the cells; the modules here decide what the cells mean."""
