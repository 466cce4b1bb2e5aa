target_link_options(formats_unmeasured PRIVATE -static)
