"""Translators and chat models."""
