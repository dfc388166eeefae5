<?xml version="1.0" encoding="UTF-8"?>
<openas2>
  <properties files="%home%/../files" store="%home%/keys.p12" store.password="wrong"
              port.messages="7080" port.receipts="7081" use.tls="false"
              receipts="http://as2.north.example:$properties.port.receipts$/mdn"
              forgotten.knob="1"/>
  <certificates classname="org.openas2.cert.PKCS12CertificateFactory" identifier="as2_certs"
                filename="$properties.store$" password="$properties.store.password$"/>
  <processor classname="org.openas2.processor.DefaultProcessor" resend_max_retries="4"
             pendingMDN="$properties.files$/pending">
    <module classname="org.openas2.processor.sender.AS2SenderModule" readtimeout="90000"/>
    <module classname="org.openas2.processor.receiver.AS2ReceiverModule" port="$properties.port.messages$"/>
    <module classname="org.openas2.processor.receiver.AS2ReceiverModule" enabled="$properties.use.tls$"
            port="7443" protocol="https" ssl_keystore="%home%/keys.p12" ssl_keystore_password="$properties.store.password$"/>
    <module classname="org.openas2.processor.receiver.AS2MDNReceiverModule" address="127.0.0.1"
            port="$properties.port.receipts$"/>
    <module classname="org.openas2.processor.storage.MessageFileModule" protocol="as2"
            filename="$properties.files$/$msg.sender.as2_id$-$msg.receiver.as2_id$/in/$msg.headers.message-id$"/>
    <module classname="org.openas2.processor.resender.DirectoryResenderModule" resenddelay="45"/>
    <module classname="org.openas2.processor.receiver.AS2DirectoryPollingModule" interval="2" sendfilename="true"
            outboxdir="../files/bolt" fileextensionfilter="edi, x12"
            defaults="sender.as2_id=NORTH, receiver.as2_id=BOLT/7"/>
    <module classname="org.openas2.processor.receiver.AS2DirectoryPollingModule"
            outboxdir="$properties.files$/any" format="sender.as2_id, receiver.as2_id, attributes.filename"/>
    <module classname="org.openas2.processor.receiver.HealthCheckModule" enabled="false" port="$properties.unclosed"/>
    <module classname="com.example.AuditModule" secret="$ENV{CONSIGN_TEST_NEVER_SET}"/>
  </processor>
  <pollerConfigBase classname="org.openas2.processor.receiver.AS2DirectoryPollingModule"
                    outboxdir="$properties.files$/out/$partnership.receiver.as2_id$" interval="5"
                    defaults="sender.as2_id=$partnership.sender.as2_id$, receiver.as2_id=$partnership.receiver.as2_id$"
                    sendfilename="true" mimetype="application/EDI-X12"/>
  <partnerships classname="org.openas2.partner.XMLPartnershipFactory" filename="%home%/partnerships.xml"/>
</openas2>
