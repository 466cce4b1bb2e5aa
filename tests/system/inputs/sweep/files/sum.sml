print (Int.toString (foldl op+ 0 (List.tabulate (50000, fn n => n)))); PolyML.fullGC ();
