"""The programs that the binary starts. The only code that wires the other layers together."""
