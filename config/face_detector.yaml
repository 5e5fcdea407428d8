# The settings that robots most often change. docs/reference/settings.md lists them all.
/**/face_detector:
  ros__parameters:
    model: builtin
    fixed_frame: odom
    floor_frame: base_footprint
    min_face_height: 0.7
    max_face_height: 2.1
    max_range: 6.0
