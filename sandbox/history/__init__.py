"""Checkpoints of a workspace, kept beside it where no sandbox reaches. Nearly every call blocks."""
