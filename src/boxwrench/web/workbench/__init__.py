"""The workbench: a page on which to label, write rules and see the effect."""
