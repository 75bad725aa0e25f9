"""Figures, terminal text and the HTML report. They read trees and tables, and fit nothing."""
