"""The former place of `render_settings`."""

from foxflow.transforms.evaluator import render_settings as render_settings
