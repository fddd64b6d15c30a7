import boxwrench


@boxwrench.rule
def invoice(row):
    return "billing" if "invoice" in row.text else None

# Rows that were read to write these rules. They stay out of validation and test.
development = [
    "406f3c5b634c", "a597fc84f9a1", "25416b4b38b3", "dbaf231b1369", "5748dea28000", "d162ff757df4",
    "4abd0ce18047", "995f5a85a14b", "61efa8253036", "38def64d463c",
]

# Rows that were read to write these rules. They stay out of validation and test.
development += [
    "f326d3686f34", "6149008b0310", "75d2bdf38fee", "63621ddd3d27", "e948f637285e", "6535f6ee8f22",
    "f8c35b2a5056", "998a751e0463", "3f0fc8b124fd", "34a80cb745e6",
]
