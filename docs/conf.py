"""Sphinx's settings. The source folder is the project's root, so that links work in both places."""

project = "rankdepth"
root_doc = "docs/index"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "docs/*.md",
    "docs/*.rst",
    "models/*/*.md",
    "notebooks/*.ipynb",
]
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = "rankdepth"
html_show_copyright = False

myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3
nb_execution_mode = "off"

# Docstrings put names in single backticks, and give the types.
default_role = "code"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
