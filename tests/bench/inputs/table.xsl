<?xml version="1.0"?>
<!-- Builds a tree of result fragments by recursion. It is also its own input document. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="text"/>
  <xsl:template name="grow">
    <xsl:param name="depth"/>
    <node id="{concat('n', $depth)}">
      <xsl:if test="$depth > 0">
        <xsl:call-template name="grow"><xsl:with-param name="depth" select="$depth - 1"/></xsl:call-template>
        <xsl:value-of select="translate(string($depth * 7919), '0123', 'abcd')"/>
        <xsl:call-template name="grow"><xsl:with-param name="depth" select="$depth - 1"/></xsl:call-template>
      </xsl:if>
    </node>
  </xsl:template>
  <xsl:template match="/">
    <xsl:variable name="tree"><xsl:call-template name="grow"><xsl:with-param name="depth" select="16"/></xsl:call-template></xsl:variable>
    <xsl:value-of select="string-length($tree)"/>
  </xsl:template>
</xsl:stylesheet>
