// Add rows at the end only: their order numbers the values of a property.
FAMILY(kYolox)
FAMILY(kUltraFace)
FAMILY(kYuNet)
FAMILY(kClasses)
