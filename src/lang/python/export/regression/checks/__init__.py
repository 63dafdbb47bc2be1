"""How an exported test recognises each weakness, whatever the fixed code looks like."""
