"""What the templates draw with: filters, cards, the felt and charts."""
