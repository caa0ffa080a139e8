"""Compares the public interface with interface.txt. After a change that is meant, rewrite that:

    ONNXINFER_UPDATE_INTERFACE=1 scripts/test installed-interface
"""

import os
import re
import sys
import unittest
from pathlib import Path
from xml.etree import ElementTree

from installation import InstalledTest

HERE = Path(__file__).parent
CORE = "{http://www.gtk.org/introspection/core/1.0}"
C = "{http://www.gtk.org/introspection/c/1.0}"


def c_type_of(node):
    found = next(child for child in node if child.tag in (CORE + "type", CORE + "array"))
    notes = [f"{key}={node.get(key)}" for key in ("direction", "nullable", "scope")
             if node.get(key)]
    owned = node.get("transfer-ownership", "none")
    return " ".join([found.get(C + "type"), *notes, *([owned] if owned != "none" else [])])


class Interface(InstalledTest):
    def commands(self):
        verbs = re.findall(r"^  ([a-z]+)  ", self.run_program("onnxinfer", "--help"), re.MULTILINE)
        return ["onnxinfer", *(f"onnxinfer {verb}" for verb in verbs), "onnxinfer-camera",
                "onnxinfer-server"]

    def help_of(self, command):
        return self.run_program(*command.split(), "--help")

    def flags(self):
        for command in self.commands():
            options = re.findall(r"^ {2,8}((?:-[-\w]+,? ?)+)", self.help_of(command), re.MULTILINE)
            for flag in sorted(set(re.findall(r"-[-\w]+", " ".join(options)))):
                yield f"{command} {flag}"

    def symbols(self):
        for file in (self.plugin, self.library):
            listing = self.run_program("nm", "-D", "--defined-only", "--demangle", "-j", file)
            # Of what is only for the plugin, neither the arguments nor the release matter.
            names = {re.sub(r"\(.*|(?<=PRIVATE).*", "", line) for line in listing.splitlines()}
            yield from (f"{file.name} exports {name}" for name in sorted(names))

    def declarations(self):
        gir = ElementTree.parse(self.prefix / "share/gir-1.0/OnnxInfer-1.0.gir")
        lines = set()
        for node in gir.iter():
            name = node.get(C + "identifier") or node.get(C + "type")
            if node.tag in (CORE + "function", CORE + "method", CORE + "callback"):
                types = [c_type_of(each) for each in node.iterfind(CORE + "parameters/*")]
                types += ["GError**"] if node.get("throws") else []
                result = c_type_of(node.find(CORE + "return-value"))
                lines.add(f"{name}({', '.join(types)}) -> {result}")
            elif node.tag == CORE + "constant":
                lines.add(f"{name} = {node.get('value')}")
            elif fields := node.findall(CORE + "field"):
                members = ", ".join(f"{c_type_of(each)} {each.get('name')}" for each in fields)
                lines.add(f"{name} {{{members}}}")
        return sorted(lines)

    def test_nothing_has_changed_by_accident(self):
        elements = self.run_program(sys.executable, HERE / "list_elements.py").splitlines()
        sections = (elements, self.flags(), self.symbols(), self.declarations())
        listing = "\n\n".join("\n".join(section) for section in sections) + "\n"
        if os.environ.get("ONNXINFER_UPDATE_INTERFACE"):
            (HERE / "interface.txt").write_text(listing)
        self.assertEqual((HERE / "interface.txt").read_text(), listing, __doc__)

    def test_every_property_is_explained(self):
        lines = self.run_program(sys.executable, HERE / "list_elements.py", "--blurbs").splitlines()
        self.assertGreater(len(lines), 40)
        for line in lines:
            self.assertGreaterEqual(len(line.partition(": ")[2].split()), 3, line)

    def test_every_help_has_examples(self):
        for command in self.commands():
            self.assertRegex(self.help_of(command), rf"Examples?:\n(  .*\n)*  {command} ")


if __name__ == "__main__":
    unittest.main()
