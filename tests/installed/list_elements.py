"""Prints the properties and caps of the plugin's elements, or with --blurbs what each says."""

import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst  # noqa: E402

ACCESS = {Gst.PARAM_MUTABLE_PLAYING: "playing", Gst.PARAM_MUTABLE_READY: "ready"}


def describe_property(element, spec):
    words = [spec.value_type.name]
    value = element.get_property(spec.name) if spec.value_type.name != "GstFraction" else None
    if spec.value_type.is_a(GObject.TYPE_ENUM):
        values = type(value).__enum_values__
        words.append(",".join(f"{item.value_nick}={number}" for number, item in values.items()))
        value = value.value_nick
    elif hasattr(spec, "minimum"):
        words.append(f"{spec.minimum}..{spec.maximum}")
    if spec.flags & GObject.ParamFlags.WRITABLE:
        words += [f"default={value}", *(name for flag, name in ACCESS.items() if spec.flags & flag)]
    else:
        words.append("read-only")
    return " ".join(words)


def describe_caps(caps):
    """Without the fields' values, since each release of GStreamer has more formats."""
    for i in range(caps.get_size()):
        structure = caps.get_structure(i)
        fields = [structure.nth_field_name(n) for n in range(structure.n_fields())]
        yield " ".join([f"{structure.get_name()}({caps.get_features(i).to_string()})", *fields])


Gst.init(None)
features = Gst.Registry.get().get_feature_list_by_plugin("onnxinfer")
for factory in sorted(features, key=lambda feature: feature.get_name()):
    name, instance = factory.get_name(), factory.create(None)
    specs = [spec for spec in instance.list_properties() if spec.name not in ("name", "parent")]
    for found in sorted(specs, key=lambda spec: spec.name):
        text = found.blurb if "--blurbs" in sys.argv else describe_property(instance, found)
        print(f"{name} {found.name}: {text}")
    for template in [] if "--blurbs" in sys.argv else factory.get_static_pad_templates():
        for line in describe_caps(template.get_caps()):
            print(f"{name} pad {template.name_template}: {line}")
