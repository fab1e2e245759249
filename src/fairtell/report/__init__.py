"""Reports: a list of blocks (headings, text, tables, charts), written as HTML, Markdown, LaTeX or CSV."""
