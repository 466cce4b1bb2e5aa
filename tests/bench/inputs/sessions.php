<?php
// Objects and arrays that are serialised, parsed and sorted.
mt_srand(1);
$total = 0;
for ($turn = 0; $turn < 5; $turn++) {
    $stored = [];
    for ($i = 0; $i < 30000; $i++) {
        $session = (object)["user" => "user" . mt_rand(0, 9999), "cart" => range(0, mt_rand(1, 9))];
        $stored[md5("$turn/$i")] = serialize($session);
    }
    $sessions = array_map("unserialize", $stored);
    ksort($sessions);
    $total += array_sum(array_map(fn($session) => count($session->cart), $sessions));
}
echo $total, "\n";
