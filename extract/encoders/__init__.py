"""The networks that read pictures and text: SigLIP, MiniLM and the OCR."""
