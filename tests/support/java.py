"""Writes dicts and lists as astah does its objects."""

import struct
import zipfile


def _utf(text):
    data = text.encode("utf-16-be")
    units = "".join(chr(unit) for unit in struct.unpack(f">{len(data) // 2}H", data))
    raw = units.encode(errors="surrogatepass")
    return struct.pack(">H", len(raw)) + raw


class _Writer:
    def __init__(self):
        self.data, self.handles, self.count = bytearray.fromhex("aced000500ee0001"), {}, 0

    def _remember(self, key=None):
        self.handles[key], self.count = self.count, self.count + 1

    def _refer(self, key):
        if key in self.handles:
            self.data += b"\x71" + struct.pack(">i", 0x7E0000 + self.handles[key])
        return key in self.handles

    def _description(self, name, fields, more):
        if not self._refer(key := (name, *fields.items())):
            self.data += b"\x72" + _utf(f"JP.co.esm.caddies.{name}") + bytes(8)
            self._remember(key)
            self.data += bytes([2 + more]) + struct.pack(">H", len(fields))
            for field, code in fields.items():
                self.data += code.encode() + _utf(field)
                if code == "L":
                    self.write("Ljava/lang/Object;")
            self.data += b"\x78\x70"

    def write(self, value):
        if value is None:
            self.data += b"\x70"
        elif isinstance(value, str):
            self.data += b"\x74" + _utf(value)
            self._remember()
        elif not self._refer(id(value)):
            is_list = isinstance(value, list)
            fields = {} if is_list else {k: v for k, v in value.items() if k != "class"}
            numbers = {k: v for k, v in fields.items() if isinstance(v, int)}
            codes = dict.fromkeys(numbers, "I") | {k: "L" for k in fields if k not in numbers}
            self.data += b"\x73"
            self._description(
                "ArrayList" if is_list else value.get("class", "Plain"), codes, is_list
            )
            self._remember(id(value))
            self.data += (
                struct.pack(f">{len(numbers)}i", *numbers.values()) + b"\x77\x01\x00" * is_list
            )
            for member in value if is_list else (v for k, v in fields.items() if k not in numbers):
                self.write(member)
            self.data += b"\x78" * is_list


def write_asta(name, elements):
    (writer := _Writer()).write({"class": "EntityRoot", "store": elements})
    return write_stream(name, bytes(writer.data) + b"\x79")


def write_stream(name, data):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("EntityStore", data)
    return name


def named(text, kind="Plain", /, **fields):
    return {"class": kind, "id": f"{kind} {text}", "name": {"body": text}, **fields}
