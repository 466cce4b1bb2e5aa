let () = print_int (List.fold_left (+) 0 (List.init 50000 Fun.id)); Gc.compact ()
