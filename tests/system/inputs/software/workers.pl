use strict;
use threads;
use Digest::MD5 'md5_hex';

my @workers = map {
    my $seed = $_;
    threads->create(sub {
        my %words;
        $words{ $_ * $seed % 1009 } .= "$_," for 1 .. 50000;
        return md5_hex(join ';', map { "$_=$words{$_}" } sort keys %words);
    });
} 1 .. 3;
print $_->join, "\n" for @workers;
print `echo from a child`;
