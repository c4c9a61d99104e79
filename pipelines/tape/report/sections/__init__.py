"""The parts of the report. Each adds itself to a page, or says why it cannot."""
