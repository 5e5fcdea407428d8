"""Running a pipeline over a bag, a video or a webcam: the outputs, the totals and a window."""
