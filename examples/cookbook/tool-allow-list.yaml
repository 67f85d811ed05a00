fail_closed: true
allowed: [search_docs, read_page]
