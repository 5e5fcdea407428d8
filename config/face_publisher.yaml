/**/face_publisher:
  ros__parameters:
    fixed_frame: odom
    publish_tf: true
    humans_prefix: humans
    crop_width: 128
    crop_height: 128
    gallery: none
