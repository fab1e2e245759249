"""Reports: text, tables and charts under headings, written as HTML, Markdown, LaTeX or CSV."""
