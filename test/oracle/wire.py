"""Protobuf's wire format, for files that its library would not write."""


def varint(value):
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])


def number(field, value):
    return varint(field << 3) + varint(value)


def header(field, length):
    return varint(field << 3 | 2) + varint(length)


def nested(field, payload):
    return header(field, len(payload)) + payload
